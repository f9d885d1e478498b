"""The life of a reply. Read the modules in this order:

ask          a door's request is checked and stored, and this process claims the reply (claim)
prepare      the window and the context sources make the request for the model
runner       the steps, each a model call, whose text goes to the reply's watchers
finish       the reply is stored, and the next in line is claimed
supervision  meanwhile: checkpoints, and recovery when a process dies
feed         the turn's frames, for a door that answers a request with them
"""
