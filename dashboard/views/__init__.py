"""How each kind of result is shown: on its page, and in its report."""
