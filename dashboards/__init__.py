"""The pages. They read through `copyhunt.service` and load nothing from another host."""

from copyhunt.dashboards.app import add_dashboard

__all__ = ["add_dashboard"]
