# One incident is one page: an agent's pages share a notification, and the most specific one silences the rest.
# To use an Alertmanager that you have, copy both routes, in their order, and the inhibit rules.
route:
  receiver: tickets
  group_by: [cluster, namespace, service_name, agent, alertname]
  group_wait: 5m
  group_interval: 30m
  repeat_interval: 24h
  routes:
    # A page that joins a group waits for its `group_interval`, so those about critical tools have groups of their own.
    - matchers: [severity="page", alertname=~"AgentCriticalToolFinding|AgentCriticalWriteDuplicated"]
      receiver: pager
      group_by: [cluster, namespace, service_name, agent, tool, alertname]
      group_wait: 10s
      group_interval: 30s
      repeat_interval: 4h
    - matchers: [severity="page"]
      receiver: pager
      group_by: [cluster, namespace, service_name, agent]
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 4h

inhibit_rules:
  # A page that names a tool explains the pages about the whole agent.
  - source_matchers: [severity="page", tool!=""]
    target_matchers: [alertname=~"AgentLandingRateLow|AgentDivergenceBurningBudget"]
    equal: [cluster, namespace, service_name, agent]
  # Alertmanager 0.31 remembers one source for each rule and agent. When that one resolves, the rule stops working
  # until Prometheus sends another again, up to a minute later. So each of those pages also has a rule to itself.
  - source_matchers: [severity="page", alertname="AgentToolLosingWrites"]
    target_matchers: [alertname=~"AgentLandingRateLow|AgentDivergenceBurningBudget"]
    equal: [cluster, namespace, service_name, agent]
  - source_matchers: [severity="page", alertname="AgentToolFailuresMasked"]
    target_matchers: [alertname=~"AgentLandingRateLow|AgentDivergenceBurningBudget|AgentDivergenceRising"]
    equal: [cluster, namespace, service_name, agent]
  - source_matchers: [severity="page", alertname="AgentToolAnswersUnclear"]
    target_matchers: [alertname=~"AgentLandingRateLow|AgentDivergenceBurningBudget"]
    equal: [cluster, namespace, service_name, agent]
  - source_matchers: [severity="page", alertname="AgentCriticalToolFinding"]
    target_matchers: [alertname=~"AgentLandingRateLow|AgentDivergenceBurningBudget"]
    equal: [cluster, namespace, service_name, agent]
  - source_matchers: [severity="page", alertname="AgentCriticalWriteDuplicated"]
    target_matchers: [alertname=~"AgentLandingRateLow|AgentDivergenceBurningBudget"]
    equal: [cluster, namespace, service_name, agent]
  - source_matchers: [alertname="AgentDivergenceBurningBudget"]
    target_matchers: [alertname=~"AgentLandingRateLow|AgentDivergenceRising"]
    equal: [cluster, namespace, service_name, agent]
  # What a probe proved outranks what the tool's answers suggest.
  - source_matchers: [alertname="AgentToolLosingWrites"]
    target_matchers: [alertname="AgentToolAnswersUnclear"]
    equal: [cluster, namespace, service_name, agent, tool]
  - source_matchers: [alertname="AgentToolFailuresMasked"]
    target_matchers: [alertname="AgentToolAnswersUnclear"]
    equal: [cluster, namespace, service_name, agent, tool]
  - source_matchers: [alertname="AgentCriticalToolFinding", finding="lost_write"]
    target_matchers: [alertname=~"AgentToolLosingWrites|AgentToolAnswersUnclear"]
    equal: [cluster, namespace, service_name, agent, tool]
  - source_matchers: [alertname="AgentCriticalToolFinding", finding="masked_failure"]
    target_matchers: [alertname=~"AgentToolFailuresMasked|AgentToolAnswersUnclear"]
    equal: [cluster, namespace, service_name, agent, tool]
  - source_matchers: [alertname=~"AgentCriticalToolFinding|AgentCriticalPhantomInProse", finding="phantom_claim"]
    target_matchers: [alertname="AgentToolClaimedNotCalled"]
    equal: [cluster, namespace, service_name, agent, tool]

# Put your pager and your ticket queue here, if they take no webhook.
receivers:
  - name: pager
    webhook_configs:
      - url: "http://notifications:8080/page"
  - name: tickets
    webhook_configs:
      - url: "http://notifications:8080/ticket"
