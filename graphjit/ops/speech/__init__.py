"""Ops for speech and handwriting: connectionist temporal classification (CTC), WAV files, spectrograms and MFCCs."""
