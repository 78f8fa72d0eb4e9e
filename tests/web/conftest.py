"""One Chromium for each test process, and a new profile in it for each device."""

import base64
import hashlib

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.browser import SIZES, chromium, new_page
from tests.support.proxies import write_certificate
from tests.support.remote import free_port
from tests.web.servers import HOST_NAME, Network, Site
from tests.web.tab import Tab


@pytest.fixture(scope="package")
def browser_files(tmp_path_factory):
    """The folder of the certificate that the browser trusts, and of what its camera sees."""
    return tmp_path_factory.mktemp("browser")


# It ends with this folder, because other tests cannot run beside Playwright's event loop.
@pytest.fixture(scope="package")
def browser(browser_files):
    write_certificate(HOST_NAME, certificate := browser_files / "host.pem")
    key = x509.load_pem_x509_certificate(certificate.read_bytes()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
    with chromium(
        "--no-proxy-server",
        "--host-resolver-rules=MAP *.test 127.0.0.1",
        f"--ignore-certificate-errors-spki-list={base64.b64encode(digest.digest()).decode()}",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={browser_files / 'camera.y4m'}",
    ) as launched:
        yield launched


@pytest.fixture(params=SIZES)
def size(request):
    return request.param


@pytest.fixture
def new_tab(browser, nucleic, closing):
    """Makes a device that is not paired yet. Any fault that it sees fails the test.

    The service worker fetches every file of the page, so only the tests that need it allow it.
    """

    def make(size="phone", service_workers="block", **options):
        tab = Tab(new_page(browser, size, service_workers=service_workers, **options), nucleic)
        closing.callback(tab.close)
        return tab

    return make


@pytest.fixture
def tab(new_tab):
    """A phone that is paired, and may control sessions."""
    return new_tab().pair()


@pytest.fixture
def site(nucleic, closing):
    """A static server of another origin."""
    return closing.enter_context(Site(nucleic.root / "site"))


@pytest.fixture
def network(nucleic, closing):
    network = Network(port := free_port(), closing)
    address = f"ws://127.0.0.1:{network.port}"
    nucleic.configure(f'[sync]\nlisten = "127.0.0.1:{port}"\naddress = "{address}"')
    return network
