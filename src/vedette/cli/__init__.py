"""The ``vedette`` command: one module per subcommand, each a thin call of the public API."""
