"""What any job needs of the machine: threads, memory, the compiler and its cache."""
