"""The one timer, the one error bound and the one child-process guard."""
