"""The surface on which a function of three variables is zero."""
