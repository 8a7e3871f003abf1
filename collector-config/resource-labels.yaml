# For a Collector whose exporter copies resource attributes to labels, and must go on copying service.name.
# That becomes a second service_name label on the effect metrics, and the exporter drops them all.
# Paste this in, or pass it as a second --config. Then add transform/agent_effects to the processors of that exporter's
# pipeline, last but for a batch. It changes no other metric.
processors:
  transform/agent_effects:
    error_mode: ignore
    metric_statements:
      # `serve --push` counts for other services, so its points have the right name and its resource does not.
      - context: resource
        statements:
          - delete_key(resource.attributes, "service.name") where resource.attributes["service.name"] == "otel-effects"
      # An agent's resource has the same name as its points, and the exporter will put it back.
      - context: datapoint
        conditions:
          - IsMatch(metric.name, "^agent_effects[._]")
        statements:
          - >-
            delete_key(datapoint.attributes, "service_name")
            where datapoint.attributes["service_name"] == resource.attributes["service.name"]
