# The demo's configuration. The demo sets DESK_URL to the address of its help desk.
keep: [customer.id]
# This service has no replicas, so a write that does not show at once is lost.
probe_defaults: {deadline: 0, sample_rate: 1, record_values: true}
probes:
  update_ticket:
    http: ${DESK_URL}/tickets/{ticket}
  add_note:
    http: ${DESK_URL}/notes/{result.id}
  issue_refund:
    http: ${DESK_URL}/refunds/{result.id}
