internal import CAssay

private typealias LogHandler = (String?, String?, MTLLogLevel, String) -> Void

extension MTLLogState {
    public func addLogHandler(
        _ block: @escaping (String?, String?, MTLLogLevel, String) -> Void, file: StaticString = #filePath,
        line: UInt = #line
    ) {
        let end = AssayHandler(
            function: { context, _ in Unmanaged<Unchecked<LogHandler>>.fromOpaque(context!).release() },
            context: Unmanaged.passRetained(Unchecked<LogHandler>(block)).toOpaque())
        let handler = AssayLogHandler(
            function: { context, subsystem, category, level, message in
                let block = Unmanaged<Unchecked<LogHandler>>.fromOpaque(context!).takeUnretainedValue().value
                let level = MTLLogLevel(rawValue: level) ?? .undefined
                block(String(cString: subsystem!), String(cString: category!), level, String(cString: message!))
            }, end: end)
        call(file, line) { api.add_log_handler($0, handle, handler) }
    }
}
