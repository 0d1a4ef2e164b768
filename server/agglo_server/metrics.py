"""Prometheus metrics. They are always counted, and served only if an address is given."""

from prometheus_client import Counter, Gauge, Histogram

CALLS = Counter("agglo_calls", "Calls that have ended.", ["method", "status"])
JOBS = Counter("agglo_jobs", "Jobs that have ended.", ["output", "status"])
JOB_SECONDS = Histogram(
    "agglo_job_seconds",
    "Time that a job spent on a worker.",
    ["worker_device"],
    buckets=(0.001, 0.01, 0.1, 1, 10, 60, 600, 3600),
)
JOBS_WAITING = Gauge("agglo_jobs_waiting", "Jobs in the queue.")
JOBS_RUNNING = Gauge("agglo_jobs_running", "Jobs on a worker.")
MEMORY_BYTES = Gauge("agglo_memory_bytes", "Memory set aside for uploads, work and results.")
UPLOAD_BYTES = Counter("agglo_upload_bytes", "Bytes received in uploads.")
WORKER_RESTARTS = Counter("agglo_worker_restarts", "Workers started anew.", ["worker_device"])
