"""The `agglo` command. Modules here import heavy libraries only inside the calls that use them."""
