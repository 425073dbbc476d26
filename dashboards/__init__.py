"""The pages. They read through `copyhunt.service` and load nothing from another host."""

from copyhunt.dashboards.pages import add_dashboard

__all__ = ["add_dashboard"]
