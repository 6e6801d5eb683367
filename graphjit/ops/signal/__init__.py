"""Fourier and cosine transforms, and the framing and spectra of sound."""
