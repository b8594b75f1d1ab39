"""A report, as each audience needs it. Nothing here decides anything."""
