"""Events in, alerts out: decoding, the pipeline, Kafka, observation and the command line."""
