"""The figures behind `ogive.plot`. Every module here but `pictures` imports matplotlib as it loads."""
