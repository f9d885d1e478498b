"""The life of a reply. Read the modules in this order:

ask          a door's request is checked and stored, and this process claims the reply (claim)
prepare      the window and the context sources make the request for the model
runner       the rounds, each a model call, whose text goes to the reply's watchers
steps        a round's tool calls: stored, approved, run side by side
rounds       the next round's request, within the budget
finish       the reply is stored, and the next in line is claimed
supervision  meanwhile: checkpoints, and recovery when a process dies
feed         the turn's frames, for a door that answers a request with them
"""
