"""Running jobs: admission -> runner -> worker process, which writes the result to a file."""
