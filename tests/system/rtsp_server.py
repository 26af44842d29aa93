"""An H.264 camera on loopback: rtsp_server.py PORT WIDTH HEIGHT, for the system's Python."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

port, width, height = sys.argv[1:]
Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    "( videotestsrc is-live=true pattern=red "
    f"! video/x-raw,format=I420,width={width},height={height},framerate=30/1 "
    "! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=30 ! rtph264pay name=pay0 )"
)
permissions, token = GstRtspServer.RTSPPermissions(), GstRtspServer.RTSPToken()
for right in "access", "construct":
    permissions.add_permission_for_role("viewer", f"media.factory.{right}", True)
factory.set_permissions(permissions)
token.set_string("media.factory.role", "viewer")
authority = GstRtspServer.RTSPAuth()
authority.add_basic(GstRtspServer.RTSPAuth.make_basic("me", "s3cr@t"), token)

server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
server.set_auth(authority)
server.get_mount_points().add_factory("/camera", factory)
assert server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
