"""`otel-effects drill`: tests how a user's task recovers from a write that times out.

The task is run twice, as *twins*: a *control* with no fault, and a *treatment* with one injected timeout. The two
runs are a *pair*. The *harness* is the user's code that runs the agent and handles its failures.

`loading` reads the file into a `spec.Drill`. `runner` makes one run, in child processes that `inside/` hooks, and
`evidence` reads what it left on disk. `pair` judges two runs by their `receipts/` and `tax`, and `report` shows them.
"""
