"""The recovery drill: twin runs, one with an injected timeout, judged from their evidence."""
