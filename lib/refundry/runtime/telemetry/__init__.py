"""Reports how a service is doing: logs, metrics, traces and health checks."""
