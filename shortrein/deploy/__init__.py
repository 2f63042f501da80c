"""The Prefect flows. Their parameters and logs reach the Prefect server, so they carry ids alone."""

from shortrein.telemetry.analytics import opt_out

opt_out()
