internal import CAssay
import Foundation

extension MTLCompileOptions {
    public var fastMathEnabled: Bool {
        get { mathMode == .fast }
        set { (mathMode, mathFloatingPointFunctions) = newValue ? (.fast, .fast) : (.safe, .precise) }
    }

    /// The options of sources that stand in for a built library. The build's flags are not known, so they may log.
    fileprivate static var ofBuild: MTLCompileOptions {
        let options = MTLCompileOptions()
        options.enableLogging = true
        return options
    }

    fileprivate func raw(_ loans: Loans, include: [String] = []) -> AssayCompileOptions {
        let defines = (preprocessorMacros ?? [:]).map { "\($0)=\($1)" }.sorted()
        return AssayCompileOptions(
            include: loans.texts(include), defines: loans.texts(defines),
            math_mode: mathMode.raw,
            install_name: loans.text(libraryType == .dynamic ? installName : nil), libraries: loans.objects(libraries),
            math_functions: mathFloatingPointFunctions.raw,
            language_version: languageVersion.raw, enable_logging: enableLogging,
            max_total_threads_per_threadgroup: UInt32(clamping: maxTotalThreadsPerThreadgroup))
    }
}

public typealias MTLNewLibraryCompletionHandler = ((any MTLLibrary)?, (any Error)?) -> Void

extension MTLDevice {
    public func makeLibrary(
        source: String, options: MTLCompileOptions?, file: StaticString = #filePath, line: UInt = #line
    ) throws -> any MTLLibrary {
        let options = options ?? MTLCompileOptions()
        let made = try lending { loans in
            try attempt(file, line) { api.make_library($0, handle, source, options.raw(loans)) }
        }
        return Library(made, file, line)
    }

    public func makeLibrary(
        source: String, options: MTLCompileOptions?, file: StaticString = #filePath, line: UInt = #line
    ) async throws -> any MTLLibrary {
        try synchronously { try makeLibrary(source: source, options: options, file: file, line: line) }
    }

    public func makeLibrary(
        source: String, options: MTLCompileOptions?, completionHandler: @escaping MTLNewLibraryCompletionHandler,
        file: StaticString = #filePath, line: UInt = #line
    ) {
        complete(completionHandler) { try makeLibrary(source: source, options: options, file: file, line: line) }
    }

    public func makeDefaultLibrary(file: StaticString = #filePath, line: UInt = #line) -> (any MTLLibrary)? {
        guard let origin = LibraryOrigin.ofDefaultLibrary(caller: file) else {
            printOnce("warning: \(file):\(line): \(LibraryOrigin.noneFound)")
            return nil
        }
        return call(file, line) { open(origin, $0) }.map { Library($0, file, line) }
    }

    public func makeDefaultLibrary(bundle: Bundle, file: StaticString = #filePath, line: UInt = #line) throws
        -> any MTLLibrary
    {
        guard let origin = LibraryOrigin.ofDefaultLibrary(in: bundle, caller: file) else {
            throw MTLLibraryError(.fileNotFound, LibraryOrigin.noneFound)
        }
        return try library(of: origin, file, line)
    }

    public func makeLibrary(filepath: String, file: StaticString = #filePath, line: UInt = #line) throws
        -> any MTLLibrary
    {
        guard let origin = LibraryOrigin.ofCompiledLibrary(at: filepath, caller: file) else {
            throw MTLLibraryError(.fileNotFound, "there is no library `\(filepath)`, nor a .metal file of that name")
        }
        return try library(of: origin, file, line)
    }

    public func makeLibrary(URL url: URL, file: StaticString = #filePath, line: UInt = #line) throws -> any MTLLibrary {
        try makeLibrary(filepath: url.path, file: file, line: line)
    }

    public func makeLibrary(data: DispatchData, file: StaticString = #filePath, line: UInt = #line) throws
        -> any MTLLibrary
    {
        try library(of: .archive(Array(data)), file, line)
    }

    private func library(of origin: LibraryOrigin, _ file: StaticString, _ line: UInt) throws -> Library {
        Library(try attempt(file, line) { open(origin, $0) }, file, line)
    }

    private func open(_ origin: LibraryOrigin, _ call: Call) -> OpaquePointer? {
        lending { loans in
            switch origin {
            case .sources(let files, let include):
                api.make_library_from_files(
                    call, handle, loans.texts(files), MTLCompileOptions.ofBuild.raw(loans, include: include))
            case .archive(let bytes):
                api.make_library_with_data(call, handle, AssayBytes(start: loans.array(bytes), length: bytes.count))
            case .program(let directory):
                api.make_default_library(call, handle, directory.path)
            }
        }
    }
}
