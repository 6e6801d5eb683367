"""An explanation as a page: `fates` and `diagram` gather facts, `layout` places them, and the rest write HTML."""
