"""Sessions: feeds and fetches, the plan cache, and the running of plans."""
