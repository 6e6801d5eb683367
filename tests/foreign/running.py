"""Imports and runs mutants of one-op graphs."""

import zipfile
from random import Random

import graphjit as tf
from tests.foreign.mutants import mutate, swollen
from tests.foreign.trials import refusals
from tests.graph_files import newer


def import_and_run(graph_def, steps, feeds):
    """The results of the last step, or None if the graph is refused."""
    graph = tf.Graph()
    with graph.as_default(), refusals(ValueError, "node '", "Node '"):
        tf.import_graph_def(graph_def, name="")
    if not graph.get_operations():
        return None
    with tf.Session(graph=graph) as session, refusals(tf.errors.OpError):
        for op in map(graph.get_operation_by_name, steps):
            fetches = [x for x in op.outputs if x.dtype.base_dtype not in (tf.resource, tf.variant)]
            results = session.run(fetches or op, feeds, options=tf.RunOptions(timeout_in_ms=20))
        return results


def import_swollen(trials, samples):
    for sample in samples:
        for graph_def, story in swollen(sample):
            with trials.attempt(sample.op_type, story), tf.Graph().as_default(), refusals(ValueError, "node '"):
                tf.import_graph_def(graph_def)


def fuzz(trials, samples, seed, rounds):
    for sample in samples:
        random = Random(f"{seed} {sample.op_type} {len(sample.graph_def.node)} {sample.graph_def.ByteSize()}")
        for _ in range(rounds):
            story = []
            graph_def, feeds = mutate(random, sample, story)
            with trials.attempt(sample.op_type, " ".join(story)):
                import_and_run(graph_def, sample.steps, feeds)


def _mutate_node(random, node, others):
    """Gives it another's type, attr or input."""
    other, choice = random.choice(others), random.random()
    if choice < 0.25:
        node.op = other.op
    elif choice < 0.5 and node.attr and other.attr:
        node.attr[random.choice(sorted(node.attr))].CopyFrom(other.attr[random.choice(sorted(other.attr))])
    elif choice < 0.6 and node.attr:
        del node.attr[random.choice(sorted(node.attr))]
    elif choice < 0.7 and node.input:
        del node.input[random.randrange(len(node.input))]
    elif node.input and other.input:
        node.input[random.randrange(len(node.input))] = random.choice(other.input)
    return f"{node.name} = {node.op}{list(node.input)} {sorted(node.attr)}"


def fuzz_functions(trials, seed, rounds):
    """Changes the nodes, the functions and the signatures of graphs that TensorFlow 2 wrote."""
    with zipfile.ZipFile(newer.ARCHIVE) as archive:
        graphs = [archive.read(f"{x.__name__}.pb") for x in newer.PROGRAMS if "nested" not in x.__name__]
    random = Random(seed)
    for _ in range(rounds):
        graph_def = tf.GraphDef.FromString(random.choice(graphs))
        functions = graph_def.library.function
        nodes = random.choice([graph_def.node, *(function.node_def for function in functions if function.node_def)])
        story = _mutate_node(random, random.choice([node for node in nodes if node.input] or nodes), nodes)
        if functions and random.random() < 0.3:
            function, other = random.choice(functions), random.choice(functions)
            part = random.choice(["input_arg", "output_arg"])
            function.signature.ClearField(part)
            getattr(function.signature, part).extend(getattr(other.signature, part))
            story += f"; {function.signature.name} has the {part} of {other.signature.name}"
        with (
            trials.attempt("functions", story),
            refusals(ValueError, "cycle", "fetchable"),
            refusals(tf.errors.OpError),
        ):
            results = [node.name for node in graph_def.node if node.name.startswith("result_")]
            import_and_run(graph_def, ["initialize", random.choice(results)], {})


def _loop_with_a_branch():
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.int32, [], "x")
        _, y = tf.while_loop(lambda i, y: i < x, lambda i, y: (i + 1, tf.cond(i > 0, lambda: y * x, lambda: y)), [0, x])
        tf.identity(y, "y")
    return graph.as_graph_def()


def fuzz_wiring(trials, seed, rounds):
    """Joins the ops of a loop and a cond in other ways."""
    whole, random = _loop_with_a_branch(), Random(seed)
    for _ in range(rounds):
        graph_def, story = tf.GraphDef(), []
        graph_def.CopyFrom(whole)
        for node in random.sample([node for node in graph_def.node if node.input], random.choice([1, 1, 2])):
            other, at = random.choice(whole.node), random.randrange(len(node.input))
            if random.random() < 0.2:
                node.op = other.op
                for key in {*node.attr, *other.attr}:
                    node.attr[key].CopyFrom(other.attr[key]) if key in other.attr else node.attr.pop(key)
            elif "frame_name" in node.attr and random.random() < 0.3:
                node.attr["frame_name"].s = b"other"
            else:
                node.input[at] = random.choice(["{}", "{}", "{}:1", "^{}"]).format(other.name)
            story.append(f"{node.name} = {node.op}{list(node.input)}")
        with trials.attempt("wiring", "; ".join(story)), refusals(ValueError, "cycle", "fetchable", "feedable"):
            import_and_run(graph_def, ["y"], {"x:0": 3})
