#include "net/src/tls/engine.hpp"

#include "net/src/tls/even_sizes.hpp"

#include "core/src/support/errno_keeper.hpp"

#include <openssl/x509v3.h>

#include <mutex>

namespace weft::tls::detail {
namespace {

/// An idle connection keeps no more than this of a buffer.
constexpr std::size_t memory_kept = 1024;

/// A peer that makes this side owe it so much, and so is no real client, is cut off.
constexpr std::size_t most_owed = std::size_t{64} << 10;

std::string text_of(const unsigned char* bytes, auto size) {
  return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)};
}

std::string subject_of(const X509* certificate) {
  const owned<BIO, BIO_free> text(allocated(BIO_new(BIO_s_mem())));
  X509_NAME_print_ex(text.get(), X509_get_subject_name(certificate), 0,
                     XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  std::string subject(BIO_ctrl_pending(text.get()), '\0');
  BIO_read(text.get(), subject.data(), static_cast<int>(subject.size()));
  return subject;
}

std::vector<std::string> names_of(const X509* certificate) {
  const owned<GENERAL_NAMES, GENERAL_NAMES_free> all(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> names;
  for (int index = 0; index < sk_GENERAL_NAME_num(all.get()); ++index) {
    const GENERAL_NAME& each = *sk_GENERAL_NAME_value(all.get(), index);
    if (each.type == GEN_DNS || each.type == GEN_URI) {
      names.push_back(text_of(ASN1_STRING_get0_data(each.d.ia5), ASN1_STRING_length(each.d.ia5)));
    }
  }
  return names;
}

}  // namespace

/// It surrounds each call of OpenSSL.
class engine::call {
 public:
  explicit call(const engine& self) noexcept : held_(self.lock_) {
    // An error that other code has left on this thread would pass for this call's.
    if (ERR_peek_error() != 0) ERR_clear_error();
  }

 private:
  std::lock_guard<weft::detail::spin_lock> held_;
  weft::detail::errno_keeper callers_;
};

const BIO_METHOD* engine::memory_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* const made = allocated(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "weft"));
    BIO_meth_set_read_ex(made, [](BIO* bio, char* into, std::size_t room, std::size_t* count) {
      engine& self = *static_cast<engine*>(BIO_get_data(bio));
      *count = self.incoming_.copy(into, room, self.taken_);
      self.taken_ += *count;
      BIO_clear_retry_flags(bio);
      if (*count == 0) BIO_set_retry_read(bio);
      return *count > 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(made,
                          [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
                            engine& self = *static_cast<engine*>(BIO_get_data(bio));
                            BIO_clear_retry_flags(bio);
                            *count = size;
                            return self.append(self.outgoing_, {bytes, size}) ? 1 : 0;
                          });
    BIO_meth_set_ctrl(made, [](BIO* /*bio*/, int command, long /*number*/, void* /*data*/) {
      return command == BIO_CTRL_FLUSH ? 1L : 0L;
    });
    return made;
  }();
  return method;
}

engine::engine(SSL_CTX& context) : ssl_(allocated(SSL_new(&context))) {
  even_out_sizes_in_simulation(*ssl_);
  BIO* const memory = allocated(BIO_new(memory_method()));
  BIO_set_data(memory, this);
  BIO_set_init(memory, 1);
  SSL_set_bio(ssl(), memory, memory);
  SSL_set_app_data(ssl(), this);
}

bool engine::append(std::string& text, std::string_view more) noexcept {
  try {
    text += more;
    return true;
  } catch (const std::bad_alloc&) {
    failure_ = make_error_code(std::errc::not_enough_memory);
    return false;
  }
}

void engine::feed(std::string_view ciphertext) noexcept {
  const std::lock_guard held(lock_);
  incoming_.erase(0, std::exchange(taken_, 0));
  append(incoming_, ciphertext);
}

bool engine::has_undecrypted() const noexcept {
  return taken_ < incoming_.size() || SSL_pending(ssl()) > 0;
}

bool engine::has_input() const noexcept {
  const std::lock_guard held(lock_);
  return failure_ || peer_has_finished_ || has_undecrypted();
}

bool engine::is_within_record() const noexcept {
  const std::lock_guard held(lock_);
  return SSL_has_pending(ssl()) == 1;
}

/// `status` is what a call that did not succeed has returned.
void engine::note_failure(int status) noexcept {
  const int kind = SSL_get_error(ssl(), status);
  if (kind == SSL_ERROR_WANT_READ) return;
  if (kind == SSL_ERROR_ZERO_RETURN) {
    peer_has_finished_ = true;
    return;
  }
  const std::error_code cause = take_error();
  const long verdict = SSL_get_verify_result(ssl());
  if (!failure_) failure_ = verdict != X509_V_OK ? certificate_error(verdict) : cause;
}

result<bool> engine::shake_hands() noexcept {
  const call calling(*this);
  if (failure_) return failure_;
  const int status = SSL_do_handshake(ssl());
  if (status == 1) return true;
  note_failure(status);
  if (failure_) return failure_;
  if (peer_has_finished_) return weft::errc::end_of_stream;
  return false;
}

result<std::size_t> engine::decrypt(std::span<char> into) noexcept {
  const call calling(*this);
  std::size_t filled = 0;
  while (filled < into.size() && !failure_ && !peer_has_finished_ && has_undecrypted()) {
    std::size_t count = 0;
    const int status = SSL_read_ex(ssl(), into.data() + filled, into.size() - filled, &count);
    if (status != 1) note_failure(status);
    filled += count;
  }
  if (taken_ == incoming_.size() && incoming_.capacity() > memory_kept) {
    std::string().swap(incoming_);
    taken_ = 0;
  }
  if (outgoing_.size() > most_owed && !failure_)
    failure_ = make_error_code(std::errc::no_buffer_space);
  if (filled > 0) return filled;
  if (failure_) return failure_;
  if (peer_has_finished_) return weft::errc::end_of_stream;
  return 0U;
}

void engine::move_output(std::string& output) noexcept {
  if (output.empty()) {
    output.swap(outgoing_);
  } else {
    append(output, outgoing_);
  }
  outgoing_.clear();
}

result<void> engine::encrypt(std::string_view plaintext, std::string& output) noexcept {
  const call calling(*this);
  if (failure_) return failure_;
  if (has_finished_) return std::errc::broken_pipe;
  std::size_t count = 0;
  if (SSL_write_ex(ssl(), plaintext.data(), plaintext.size(), &count) != 1) {
    const std::error_code cause = take_error();
    if (!failure_) failure_ = cause;
  }
  move_output(output);
  return failure_;
}

void engine::say_goodbye(std::string& output) noexcept {
  const call calling(*this);
  // After a failure, the output has the alert that tells why.
  if (!std::exchange(has_finished_, true) && !failure_ && SSL_shutdown(ssl()) < 0)
    ERR_clear_error();
  move_output(output);
}

void engine::take_output(std::string& output) noexcept {
  const std::lock_guard held(lock_);
  move_output(output);
}

session engine::describe() const {
  const call calling(*this);
  session found;
  found.version = SSL_get_version(ssl());
  found.cipher = SSL_get_cipher_name(ssl());
  found.resumed = SSL_session_reused(ssl()) == 1;
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl(), &protocol, &size);
  if (size > 0) found.protocol = text_of(protocol, size);
  if (const char* name = SSL_get_servername(ssl(), TLSEXT_NAMETYPE_host_name))
    found.server_name = name;
  if (const X509* certificate = SSL_get0_peer_certificate(ssl())) {
    found.peer_subject = subject_of(certificate);
    found.peer_names = names_of(certificate);
  }
  return found;
}

}  // namespace weft::tls::detail
