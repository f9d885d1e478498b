from rest_framework import serializers

from conversations.toolbox import Caller, Json, Result
from tools.base import Arguments, BuiltIn, imported


class CodeArguments(Arguments):
    code = serializers.CharField(trim_whitespace=False)


class RunPython(BuiltIn):
    name = "run_python"
    arguments = CodeArguments

    async def run(self, caller: Caller, arguments: Json) -> Result:
        return await (await imported("tools.python.interpreter")).run(caller, arguments["code"])
