"""The settings under which a provider believes that it is logged in, and reaches nothing but this machine."""

import base64
import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from .releases import Release

GUID = "00000000-0000-0000-0000-00000000000{}".format
AWS_SKIPS = ["skip_credentials_validation", "skip_requesting_account_id", "skip_region_validation", "skip_metadata_api_check"]


class Refusal(BaseHTTPRequestHandler):
    """A proxy that forwards nothing. Providers retry a closed port for minutes, and give up at once on these words."""

    def refuse(self) -> None:
        self.send_response(403, "no cloud: unsupported protocol scheme")
        self.end_headers()

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = refuse

    def log_message(self, format: str, *args: Any) -> None:
        pass


@cache
def refusing_proxy() -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Refusal)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def write_azure_cli(path: Path) -> None:
    claims = [{"alg": "none"}, {"oid": GUID(3), "tid": GUID(2), "appid": GUID(4)}]
    token = ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in claims) + ".x"
    account = {"id": GUID(1), "tenantId": GUID(2), "environmentName": "AzureCloud", "isDefault": True, "user": {"name": "u", "type": "user"}}
    replies = {
        "version*": {"azure-cli": "2.60.0"},
        "'account list'*": [account],
        "ad*": {"id": GUID(3), "objectId": GUID(3)},
        "*get-access-token*": {"accessToken": token, "expiresOn": "2099-01-01 00:00:00.000000", "tokenType": "Bearer"},
        "*": account,
    }
    cases = "".join(f"  {words}) echo '{json.dumps(reply)}' ;;\n" for words, reply in replies.items())
    path.write_text(f'#!/bin/sh\ncase "$*" in\n{cases}esac\n')
    path.chmod(0o755)


def provider_block(release: Release) -> str:
    settings = []
    if release.provider == "aws":
        settings = ['region = "us-west-2"', "max_retries = 1", *(f"{name} = true" for name in AWS_SKIPS)]
        settings += ["skip_get_ec2_platforms = true"] if release.major < 5 else []
    elif release.provider == "azurerm":
        settings = ["features {}"]
    elif release.provider == "google" and release.major >= 6:
        settings = ["add_terraform_attribution_label = false"]  # Only a new resource would get it.
    return f'provider "{release.provider}" {{\n' + "".join(f"  {line}\n" for line in settings) + "}\n"


def environment(release: Release, home: Path) -> dict[str, str]:
    """The whole environment of an engine that takes the provider from `release`, with no `init`. It fills `home`."""
    (home / "bin").mkdir(parents=True)
    write_azure_cli(home / "bin/az")
    (home / f"bin/terraform-provider-{release.provider}").symlink_to(release.program)
    override = f'"hashicorp/{release.provider}" = "{home}/bin"'
    (home / ".terraformrc").write_text(f"provider_installation {{\n  dev_overrides {{\n    {override}\n  }}\n}}\n")
    registrations = {"ARM_SKIP_PROVIDER_REGISTRATION": "true"} if release.major < 4 else {"ARM_RESOURCE_PROVIDER_REGISTRATIONS": "none"}
    enhanced_validation = {"ARM_PROVIDER_ENHANCED_VALIDATION": "false"} if release.major < 5 else {}
    return registrations | enhanced_validation | {
        "HOME": str(home),
        "PATH": f"{home}/bin:/usr/bin:/bin",
        "HTTP_PROXY": refusing_proxy(),
        "HTTPS_PROXY": refusing_proxy(),
        "CHECKPOINT_DISABLE": "1",
        "GIT_SSH_COMMAND": "false",
        "GOGC": "400",  # Loading a large schema is mostly garbage collection.
        "ARM_SUBSCRIPTION_ID": GUID(1),
        "ARM_USE_MSI": "false",
        "AWS_ACCESS_KEY_ID": "none",
        "AWS_SECRET_ACCESS_KEY": "none",
        "AWS_EC2_METADATA_DISABLED": "true",
        "GCE_METADATA_HOST": refusing_proxy().removeprefix("http://"),
        "GOOGLE_OAUTH_ACCESS_TOKEN": "none",
        "GOOGLE_PROJECT": "some-project",
        "GOOGLE_REGION": "us-central1",
        "GOOGLE_ZONE": "us-central1-a",
        "KUBE_LOAD_CONFIG_FILE": "false",
    }
