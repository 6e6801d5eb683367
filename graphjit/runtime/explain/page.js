// Pans, zooms, searches and selects. It copies nodes and sets textContent, and never parses text as HTML.
(() => {
  "use strict";
  const MOST_RESULTS = 100, PAN_STEP = 80;
  const LARGEST_SCALE = 3, CLOSE_SCALE = 0.8, READABLE_SCALE = 0.5, DISTANT_SCALE = 0.25;
  const [canvas, world, search, found, details] =
    ["canvas", "world", "search", "found", "details"].map((id) => document.getElementById(id));
  const hint = details.firstElementChild;

  function index(selector, keysOf) {
    const map = new Map();
    for (const element of world.querySelectorAll(selector)) {
      for (const key of keysOf(element)) (map.get(key) ?? map.set(key, []).get(key)).push(element);
    }
    return (key) => map.get(key) ?? [];
  }
  const shapesWithId = index("[data-id]", (shape) => [shape.dataset.id]);
  const edgesAt = index("[data-ends]", (edge) => edge.dataset.ends.split(" "));
  const cards = new Map([...document.getElementById("cards").children].map((card) => [card.dataset.card, card]));
  const shapesOf = (id) => [id, ...(cards.get(id).dataset.boxes ?? "").split(" ")].flatMap(shapesWithId);
  const boxes = [...world.querySelectorAll(".box")].map((box) => box.dataset.id);

  const marked = new Map();
  function mark(style, shapes) {
    for (const shape of marked.get(style) ?? []) shape.classList.remove(style);
    for (const shape of shapes) shape.classList.add(style);
    marked.set(style, shapes);
  }

  // The view

  const bounds = (({ x, y, width, height }) => ({ x, y, width, height }))(canvas.viewBox.baseVal);
  canvas.removeAttribute("viewBox");
  const view = { x: 0, y: 0, scale: 1, moved: false };
  const frame = () => canvas.getBoundingClientRect();
  const scaleToFit = () => Math.min(frame().width / bounds.width, frame().height / bounds.height, 1.2) || 1;

  function show(x, y, scale) {
    Object.assign(view, { x, y, scale, moved: true });
    world.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
    canvas.classList.toggle("distant", scale < DISTANT_SCALE);
  }
  const pan = (x, y) => show(view.x + x, view.y + y, view.scale);

  function zoom(factor, x = frame().width / 2, y = frame().height / 2) {
    const scale = Math.min(Math.max(view.scale * factor, scaleToFit() / 2), LARGEST_SCALE), ratio = scale / view.scale;
    show(x - (x - view.x) * ratio, y - (y - view.y) * ratio, scale);
  }

  function fit(scale = scaleToFit()) {
    const { width, height } = frame();
    const top = Math.max((height - bounds.height * scale) / 2, 0);
    show((width - bounds.width * scale) / 2 - bounds.x * scale, top - bounds.y * scale, scale);
  }

  function reveal(shape) {
    if (view.scale < CLOSE_SCALE) zoom(CLOSE_SCALE / view.scale);
    const box = shape.getBoundingClientRect(), { left, top, right, bottom, width, height } = frame();
    if (box.left >= left && box.right <= right && box.top >= top && box.bottom <= bottom) return;
    const down = box.height > height ? top + 48 - box.top : top + (height - box.height) / 2 - box.top;
    pan(left + (width - box.width) / 2 - box.left, down);
  }

  // A large graph opens at its top, at a size that can be read.
  function start() {
    if (scaleToFit() >= READABLE_SCALE) fit();
    else {
      fit(Math.min(Math.max(frame().width / bounds.width, READABLE_SCALE), 1));
      const first = (world.querySelector(".kernel") ?? world.querySelector(".box"))?.getBoundingClientRect();
      const { left, right, width } = frame();
      if (first && (first.left < left || first.right > right)) pan(left + (width - first.width) / 2 - first.left, 0);
    }
    view.moved = false;
  }
  start();
  new ResizeObserver(() => view.moved || start()).observe(canvas.parentElement);

  // The selection

  function select(id, moves) {
    const card = cards.get(id), shapes = card ? shapesOf(id) : [];
    const shown = card ? [card, cards.get(card.dataset.also)].filter(Boolean) : [hint];
    const hadFocus = details.contains(document.activeElement);
    details.replaceChildren(...shown.map((element) => element.cloneNode(true)));
    details.scrollTop = 0;
    if (hadFocus) details.focus();
    mark("selected", shapes);
    mark("near", shapes.flatMap((shape) => edgesAt(shape.closest(".box, .edge, .note").dataset.id)));
    if (moves && shapes.length) reveal(shapes.find((shape) => shape.matches(".note")) ?? shapes[0]);
  }

  function step(by) {
    const at = boxes.indexOf(marked.get("selected")?.[0]?.closest(".box")?.dataset.id);
    if (boxes.length) select(boxes.at(at < 0 ? Math.min(by, 0) : (at + by) % boxes.length), true);
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-go]");
    if (link) select(link.dataset.go, true);
  });

  // The search

  const entries = [...cards].filter(([id]) => id.startsWith("o")).map(([id, card]) => {
    const [name, tag] = [card.children[0].textContent, card.children[1].textContent];
    return { id, name, tag, key: name.toLowerCase(), type: tag.split(" ")[0].toLowerCase() };
  });
  const [tally, results] = found.children;

  search.addEventListener("input", () => {
    const query = search.value.trim().toLowerCase();
    const rank = ({ key }) => (key === query ? 0 : key.startsWith(query) ? 1 : key.includes(query) ? 2 : 3);
    const hits = query ? entries.filter(({ key, type }) => key.includes(query) || type.includes(query)) : [];
    hits.sort((a, b) => rank(a) - rank(b));
    found.hidden = !query;
    tally.textContent = `${hits.length || "No"} op${hits.length === 1 ? "" : "s"}` +
      (hits.length > MOST_RESULTS ? `; the first ${MOST_RESULTS}:` : "");
    results.replaceChildren(...hits.slice(0, MOST_RESULTS).map(({ id, name, tag }) => {
      const button = document.createElement("button");
      button.dataset.go = id;
      button.append(name, Object.assign(document.createElement("small"), { textContent: tag }));
      return button;
    }));
    mark("match", hits.flatMap(({ id }) => shapesOf(id)));
  });

  // The pointer

  const pointers = new Map();
  let travelled = 0;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    if (!pointers.size) travelled = 0;
    pointers.set(event.pointerId, event);
  });
  addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    if (!event.buttons) return void pointers.delete(event.pointerId); // it was released outside the page
    const other = [...pointers.values()].find((pointer) => pointer !== last);
    const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    pointers.set(event.pointerId, event);
    travelled += distance(event, last);
    if (!other) return pan(event.clientX - last.clientX, event.clientY - last.clientY);
    const { left, top } = frame();
    zoom(distance(event, other) / (distance(last, other) || 1), other.clientX - left, other.clientY - top);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  canvas.addEventListener("click", (event) => {
    if (travelled < 5) select(event.target.closest("[data-id]")?.dataset.id ?? null, false);
    travelled = 0;
  });

  canvas.addEventListener("wheel", (event) => {
    const zooms = event.ctrlKey || event.metaKey, unit = event.deltaMode ? 16 : 1;
    // In a notebook, the wheel scrolls the notebook until the graph has been clicked.
    if (!zooms && parent !== window && !document.hasFocus()) return;
    event.preventDefault();
    const amount = Math.max(Math.min(event.deltaY * unit, 30), -30);
    if (zooms) zoom(Math.exp(-amount / 120), event.clientX - frame().left, event.clientY - frame().top);
    else pan(-event.deltaX * unit, -event.deltaY * unit);
  }, { passive: false });

  // Buttons and keys

  function switchTheme() {
    const style = document.documentElement.style;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  }
  const zoomIn = () => zoom(1.3), zoomOut = () => zoom(1 / 1.3), fitAll = () => fit();
  const buttons = { "zoom-in": zoomIn, "zoom-out": zoomOut, fit: fitAll, theme: switchTheme };
  for (const [id, action] of Object.entries(buttons)) document.getElementById(id).addEventListener("click", action);

  function clearSearch() {
    search.value = "";
    search.dispatchEvent(new Event("input"));
    canvas.focus();
  }
  const focus = (element) => (element ?? search).focus();
  const searchKeys = {
    Enter: () => results.firstChild?.click(),
    ArrowDown: () => focus(results.firstChild),
    Escape: clearSearch,
  };
  const resultKeys = {
    ArrowDown: (button) => focus(button.nextSibling ?? button),
    ArrowUp: (button) => focus(button.previousSibling),
    Escape: clearSearch,
  };
  const canvasKeys = {
    ArrowLeft: () => pan(PAN_STEP, 0), ArrowRight: () => pan(-PAN_STEP, 0),
    ArrowUp: () => pan(0, PAN_STEP), ArrowDown: () => pan(0, -PAN_STEP),
  };
  const pageKeys = {
    "/": () => { search.focus(); search.select(); },
    "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: fitAll,
    n: () => step(1), N: () => step(1), p: () => step(-1), P: () => step(-1),
    Escape: () => select(null),
  };
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const { target, key } = event;
    const own = results.contains(target) ? resultKeys : target === canvas || target === document.body ? canvasKeys : {};
    const action = target === search ? searchKeys[key] : own[key] ?? pageKeys[key];
    if (!action) return;
    event.preventDefault();
    action(target);
  });
})();
