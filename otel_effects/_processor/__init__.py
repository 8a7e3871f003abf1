"""What users add to the OTel SDK: the span processors, the sampler and the content filter."""
