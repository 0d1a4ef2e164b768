version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # The folder is the Python package that holds the stubs, and `agglo` is the SDK's name.
    - PACKAGE_DIRECTORY_MATCH
breaking:
  use:
    - FILE
