"""From LLVM IR to callable machine code, by way of the cache."""

from llvmlite import binding as llvm

from voltloom.engines.cache import Entry

# On straight-line arithmetic, higher levels only lengthen the compile.
_SETTINGS = {"opt": 1, "reloc": "pic", "codemodel": "small", "jit": True}


class Library:
    """The machine code of one module, for this processor. It lives as long as this object."""

    def __init__(self, source: str) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        triple, processor, features = llvm.get_process_triple(), *_host()
        machine = llvm.Target.from_triple(triple).create_target_machine(
            cpu=processor, features=features, **_SETTINGS
        )
        compiler = (llvm.llvm_version_info, _SETTINGS, triple, processor, features)
        entry = Entry("cpu", f"{compiler}\n{source}")
        code = entry.read()
        if code is None:
            module = llvm.parse_assembly(source)
            module.triple, module.data_layout = triple, str(machine.target_data)
            code = machine.emit_object(module)
            entry.write(code)
        self._linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._linker.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._linker.finalize_object()

    def address(self, function: str) -> int:
        return int(self._linker.get_function_address(function))


def _host() -> tuple[str, str]:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the processor implies enough
        features = ""
    return llvm.get_host_cpu_name(), features
