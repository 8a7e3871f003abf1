"""What changes an agent's behaviour: `@act` retries writes, and the gate refuses replies."""
