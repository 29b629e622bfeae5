"""Documents and their terminal and notebook forms, so that any result can print itself."""
