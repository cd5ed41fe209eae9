"""The console: a case in the browser, and its JSON API. It needs the ``web`` extra."""
