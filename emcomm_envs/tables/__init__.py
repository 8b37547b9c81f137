"""Tables as people save them. What is ambiguous is an error, never a guess."""
