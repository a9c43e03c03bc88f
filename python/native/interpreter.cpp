#include "interpreter.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "cuvio/error.hpp"
#include "cuvio/log.hpp"

namespace cuvio::python {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> exiting{false};
std::atomic<int> open_callbacks{0};

bool on_main_thread() { return syscall(SYS_gettid) == getpid(); }

[[noreturn]] void sleep_for_ever() {
  for (;;) pause();
}

/// An exiting Python ends any other thread that asks for the GIL, by unwinding it. C++ would abort at that.
template <class Take>
auto take_gil(Take take) {
  try {
    return take();
  } catch (...) {
    sleep_for_ever();
  }
}

std::exception_ptr attempt_without_gil(std::function<void()> work) {
  std::exception_ptr failure;
  PyThreadState* const state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  work = nullptr;
  // A daemon thread whose input was cut off by the exit has nothing to report.
  if (failure && exiting && !on_main_thread()) sleep_for_ever();
  take_gil([state] { PyEval_RestoreThread(state); });
  return failure;
}

/// The result is ready only after the work has been destroyed.
std::future<void> start_thread(std::function<void()> work) {
  std::packaged_task<void()> task([work = std::move(work)]() mutable { std::exchange(work, nullptr)(); });
  std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  return done;
}

bool ends_within(const std::future<void>& done, std::chrono::milliseconds time) {
  bool ended = false;
  attempt_without_gil([&] { ended = done.wait_for(time) == std::future_status::ready; });
  return ended;
}

/// The library's threads log under its locks, where waiting for the GIL could deadlock. So messages wait here
/// for the end of a call.
class Messages {
 public:
  static Messages& instance() {
    static auto* const messages = new Messages;  // Threads may log while the process exits.
    return *messages;
  }

  void add(LogLevel level, std::string_view message) {
    constexpr std::size_t most_debug_messages = 1000;
    const std::lock_guard lock(mutex);
    if (level != LogLevel::debug || waiting_.size() < most_debug_messages)
      waiting_.emplace_back(level, message);
  }

  void deliver() {
    std::unique_lock lock(mutex);
    const auto messages = std::exchange(waiting_, {});
    lock.unlock();
    for (const auto& [level, message] : messages) {
      const char* const method = level == LogLevel::debug    ? "debug"
                                 : level == LogLevel::notice ? "info"
                                                             : "warning";
      nb::module_::import_("logging").attr("getLogger")("cuvio").attr(method)("%s", text(message));
    }
  }

  void forget() { waiting_.clear(); }

  std::mutex mutex;

 private:
  std::vector<std::pair<LogLevel, std::string>> waiting_;
};

/// nanobind's python_error may be raised only once, and a reader throws its failure at every later call.
struct PythonException : std::exception {
  explicit PythonException(SharedObject raised) : value(std::move(raised)) {}
  const char* what() const noexcept override { return "a Python callback raised an exception"; }

  SharedObject value;
};

const char* name_of(ErrorCode code) {
  switch (code) {
      // clang-format off
    case ErrorCode::invalid_argument: return "invalid_argument";
    case ErrorCode::out_of_range: return "out_of_range";
    case ErrorCode::io: return "io";
    case ErrorCode::already_exists: return "already_exists";
    case ErrorCode::invalid_data: return "invalid_data";
    case ErrorCode::unsupported: return "unsupported";
    case ErrorCode::unavailable: return "unavailable";
    case ErrorCode::out_of_memory: return "out_of_memory";
    case ErrorCode::wrong_context: return "wrong_context";
    case ErrorCode::context_lost: return "context_lost";
    case ErrorCode::cancelled: return "cancelled";
    case ErrorCode::timed_out: return "timed_out";
    case ErrorCode::cuda: return "cuda";
    case ErrorCode::nvenc: return "nvenc";
    case ErrorCode::ffmpeg: return "ffmpeg";
      // clang-format on
  }
  return "unknown";
}

nb::object make_exception(nb::handle make_error, const Error& error) {
  return make_error(name_of(error.code()), text(error.what()), error.status());
}

void translate(const std::exception_ptr& thrown, void* make_error) {
  const auto raise = [](nb::handle value) { PyErr_SetObject(value.type().ptr(), value.ptr()); };
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(make_exception(static_cast<PyObject*>(make_error), error));
  } catch (const PythonException& error) {
    raise(error.value.get());
  }
}

/// Lets the callbacks that are under way finish, and refuses later ones.
void prepare_exit() {
  exiting = true;
  attempt_without_gil([] {
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    while (open_callbacks > 0 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(1ms);
  });
}

void prepare_for_fork() {
  pthread_atfork([] { Messages::instance().mutex.lock(); }, [] { Messages::instance().mutex.unlock(); },
                 [] {
                   open_callbacks = 0;
                   Messages::instance().forget();
                   Messages::instance().mutex.unlock();
                 });
}

}  // namespace

void without_gil(std::function<void()> work) {
  const std::exception_ptr failure = attempt_without_gil(std::move(work));
  Messages::instance().deliver();
  if (failure) std::rethrow_exception(failure);
}

void interruptibly(std::function<void()> work, const std::function<void()>& cancel) {
  if (!on_main_thread()) return without_gil(std::move(work));
  std::future<void> done = start_thread(std::move(work));
  try {
    while (!ends_within(done, 20ms)) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      Messages::instance().deliver();
    }
  } catch (...) {
    if (cancel) {
      attempt_without_gil(cancel);
      ends_within(done, 3s);
    }
    throw;
  }
  Messages::instance().deliver();
  done.get();
}

void drop_soon(std::shared_ptr<void> object) noexcept {
  if (!object) return;
  attempt_without_gil([&] { start_thread([object = std::move(object)] {}).wait_for(1s); });
}

void with_gil(const std::function<void()>& work) {
  struct Counted {
    Counted() { ++open_callbacks; }
    ~Counted() { --open_callbacks; }
  } const counted;
  if (exiting) throw Error(ErrorCode::cancelled, "the Python interpreter is exiting");

  std::exception_ptr failure;
  const PyGILState_STATE state = take_gil(PyGILState_Ensure);
  try {
    work();
  } catch (const nb::python_error& error) {
    failure = std::make_exception_ptr(PythonException(share(error.value())));
  } catch (const std::exception&) {
    failure = std::current_exception();
  } catch (...) {
    sleep_for_ever();  // As in take_gil(): the code gave the GIL up, and came back too late.
  }
  PyGILState_Release(state);
  if (failure) std::rethrow_exception(failure);
}

SharedObject share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* shared) {
            try {
              with_gil([shared] { Py_DECREF(shared); });
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the object ends with the process.
            }
          }};
}

nb::str text(std::string_view bytes) {
  PyObject* const decoded =
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object exception_for(const Error& error) {
  return make_exception(nb::module_::import_("cuvio._errors").attr("make_error"), error);
}

void connect_to_interpreter() {
  nb::object make_error = nb::module_::import_("cuvio._errors").attr("make_error");
  nb::register_exception_translator(translate, make_error.release().ptr());
  set_log_callback(
      [](LogLevel level, std::string_view message) { Messages::instance().add(level, message); });
  capture_ffmpeg_log();
  prepare_for_fork();
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(prepare_exit));
}

}  // namespace cuvio::python
