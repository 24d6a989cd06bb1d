"""Starts the private cluster: `__main__` outside its namespaces, `init` as the first process inside."""
