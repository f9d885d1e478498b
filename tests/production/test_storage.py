"""Uploads in a bucket of an S3-compatible server on loopback."""

import io
import re
import zipfile

import boto3
import pytest
from django.core.management import BaseCommand, CommandError, call_command
from moto.server import ThreadedMotoServer
from PIL import Image
from storages.backends.s3 import S3Storage

from chatsite.settings import stores
from runtime import preflight

pytestmark = pytest.mark.once


@pytest.fixture
def bucket(settings, monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name, value in {
        "LONGTHREAD_STORAGE_URL": "s3://uploads/site",
        "AWS_ENDPOINT_URL": "http://{}:{}".format(*server.get_host_and_port()),
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    settings.STORAGES = stores.storages()
    yield boto3.Session().resource("s3").create_bucket(Bucket="uploads")
    server.stop()


def test_images_documents_and_imports_go_through_the_bucket_and_leave_it_when_deleted(bucket, site, alice, tmp_path):
    Image.new("RGB", (8, 8), "teal").save(image := io.BytesIO(), "png")
    attachment = alice.post("/api/attachments/", files={"file": ("teal.png", image.getvalue())})["id"]
    alice.store("chat", "A picture", attachments=[attachment])
    collection = alice.post("/api/collections/", {"name": "Notes"})["id"]
    documents = f"/api/collections/{collection}/documents/"
    alice.post(documents, files={"file": ("notes.txt", "The gate code is 4711.")})
    imported = alice.post("/api/imports/", files={"file": ("export.zip", alice.request("GET", "/api/export/").content)})
    site.settle()

    assert alice.request("GET", f"/api/attachments/{attachment}/").content == image.getvalue()
    assert alice.get(documents)["results"][0]["status"] == "ready"
    assert alice.get(f"/api/imports/{imported['id']}/")["status"] == "done"
    call_command("backup", tmp_path / "site.zip", stdout=io.StringIO())
    saved = {name.replace("uploads/", "site/") for name in zipfile.ZipFile(tmp_path / "site.zip").namelist()}
    keys = {each.key for each in bucket.objects.all()}
    assert len(keys) >= 2
    assert keys <= saved

    alice.post("/api/auth/delete/", {"password": "correct horse battery"})
    site.settle()
    assert list(bucket.objects.all()) == []


def test_a_missing_bucket_stops_the_start_and_a_backup_with_its_name(bucket, db, tmp_path):
    bucket.delete()
    for attempt in (lambda: preflight.prepare(BaseCommand()), lambda: call_command("backup", tmp_path)):
        with pytest.raises(CommandError, match="Cannot use the bucket uploads"):
            attempt()


@pytest.mark.parametrize("endpoint", ["oss-cn-hangzhou.aliyuncs.com", "cos.ap-guangzhou.myqcloud.com"])
def test_an_upload_to_oss_or_cos_names_the_bucket_in_the_host_and_has_no_checksum_trailer(
    bucket, monkeypatch, endpoint
):
    def stop_before_sending(request, **_):
        raise InterruptedError(request)

    monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://{endpoint}")
    storage = S3Storage(**stores.storages()["default"]["OPTIONS"])
    storage.connection.meta.client.meta.events.register("before-send", stop_before_sending)
    with pytest.raises(InterruptedError) as stopped:
        storage.bucket.upload_fileobj(io.BytesIO(b"A note"), "site/note")
    (request,) = stopped.value.args
    assert request.url == f"https://uploads.{endpoint}/site/note"
    assert not re.search("checksum|chunked|trailer", str(dict(request.headers)), re.I)
