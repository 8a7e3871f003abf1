"""What runs in the processes of a task: the interceptor, the span recorder and the watchdog."""
