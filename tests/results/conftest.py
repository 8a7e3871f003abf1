from tests.processor.conftest import watch

__all__ = ["watch"]
