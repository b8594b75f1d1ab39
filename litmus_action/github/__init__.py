"""The Action: the gates on GitHub. `action.main` is its entry point."""
