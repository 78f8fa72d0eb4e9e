"""The service, and the notifications that it sends."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from nucleic.api.declaring import operation
from nucleic.api.methods.base import Base
from nucleic.core.session.info import ServiceStatus

if TYPE_CHECKING:
    from nucleic.operations.results import Finding, NotificationSettings
    from nucleic.supervisor.login.results import LoginService


class ServiceMethods(Base):
    @operation("view", "reads")
    def service_status(self) -> ServiceStatus:
        from nucleic.supervisor import control

        return control.status(self._caller.home)

    @operation("control", "by_receipt", remote="local_only")
    def start_service(self) -> ServiceStatus:
        from nucleic.operations.service import lifecycle

        lifecycle.start(self._caller)
        return self.service_status()

    @operation("control", "by_receipt", remote="local_only")
    def restart_service(self) -> ServiceStatus:
        """Replaces the supervisor and the broker. Turns run on."""
        from nucleic.operations.service import lifecycle

        lifecycle.restart(self._caller)
        return self.service_status()

    @operation("control", "by_receipt", remote="local_only")
    def stop_service(self) -> ServiceStatus:
        """Stops the workers too. Sessions that were cut off stand as `interrupted`."""
        from nucleic.supervisor import control

        control.stop(self._caller.home, self._caller.env)
        return self.service_status()

    @operation("control", "by_receipt", remote="local_only")
    def run_service(self, on_ready: Callable[[], None] | None = None) -> None:
        """Makes this process the supervisor, until TERM or INT. Call it on the main thread."""
        from nucleic.operations.service import lifecycle

        lifecycle.run(self._caller, on_ready or (lambda: None))

    @operation("view", "reads", remote="local_only")
    def login_service(self) -> LoginService:
        """What `install_service` would write, and where. It changes nothing."""
        from nucleic.supervisor.login import installer

        return installer.preview(self._caller.home, self._caller.env)

    @operation("control", "by_receipt", remote="local_only")
    def install_service(self) -> LoginService:
        """Has systemd or launchd run the service, now and at each login. Turns run on."""
        from nucleic.operations.service import lifecycle

        return lifecycle.install(self._caller)

    @operation("control", "by_receipt", remote="local_only")
    def uninstall_service(self) -> LoginService:
        """Turns run on, and so does the service if it was running."""
        from nucleic.supervisor.login import installer

        return installer.uninstall(self._caller.home, self._caller.env)

    @operation("view", "reads", remote="own")
    def notification_settings(self) -> NotificationSettings:
        from nucleic.operations.service import notifications

        return notifications.settings(self._caller)

    @operation("control", "by_receipt", remote="local_only")
    def test_notifications(self) -> list[Finding]:
        """Sends one by each channel that is on, and says how each fared."""
        from nucleic.operations.service import notifications

        return notifications.send_test(self._caller)
