"""Features and scores that distinguish prose from menus, lists and repetition."""
