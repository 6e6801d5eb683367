"""`Session.explain`: the report on a step, as text and as a page."""
