"""Draws the dashboards from a real Prometheus with Grafana's libraries, and no Grafana server.

`traffic` plays the `stories` through the real processor, `history` loads the samples into Prometheus, `bundle` builds
the code in page/, and `viewer` runs it in Chromium.

page/package.json pins @braintree/sanitize-url to the version that Grafana 12 requires, since later ones decode links.
"""
