"""The ranks of an MPI job. Nothing here imports mpi4py until a job starts."""
