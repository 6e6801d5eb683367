"""TensorFlow's Session: it turns fetches and feeds into a step, and the results back into the fetches' form."""

from graphjit.runtime.session.sessions import BaseSession, InteractiveSession, Session, thread_count
