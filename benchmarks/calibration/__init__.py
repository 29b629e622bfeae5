"""How often each test rejects, in simulation. A part is a module with a `main()` that prints its table."""
